"""A model's card, for programs and for people: its data, its cost, its scores and where it fails."""

from typing import Any

from rich.table import Column, Table

from clearway.evaluation.scores import COLUMNS
from clearway.weights import Card, Model
from clearway.weights.notes import Track, notes_on


def card_json(name: str, model: Model) -> dict[str, Any]:
    notes = notes_on(model.sha256)
    return {
        "model": name,
        "sha256": model.sha256,
        "scale": model.generator.scale,
        "parameters": parameters(model),
        **model.card.model_dump(mode="json"),
        "notes": notes and notes.model_dump(exclude={"sha256"}),
    }


def card_table(name: str, model: Model) -> Table:
    card, notes, parent = model.card, notes_on(model.sha256), notes_on(model.card.init_sha256)
    network = f"{card.recipe.generator.kind}, ×{model.generator.scale}, {parameters(model):,} parameters"
    sections = {
        name: [notes.purpose] if notes else [f"Trained with the recipe {card.recipe.name}."],
        "Network": [network],
        "SHA-256": [model.sha256],
        "Data": [f"{', '.join(card.data_sources)}. Its terms are not recorded."],
        "Training": [last_run(card)],
        "Validation": [", ".join(f"{key} {value:g}" for key, value in card.validation.items()) or "none"],
        "Benchmarks": ["None recorded. `clearway evaluate` scores a model, and shows its worst cases."],
    }
    if notes:
        sections |= {
            "Data": [f"{data.what}. Terms: {data.terms}" for data in notes.data],
            "Training": [notes.cost, f"The last run: {last_run(card)}"],
            "Benchmarks": [
                f"{title} ({track.what}): {figures(track)}" for title, track in notes.scores.items()
            ],
            "Fails on": notes.failures,
        }
    elif parent:
        sections["Data"] += [f"Before fine-tuning: {data.what}. Terms: {data.terms}" for data in parent.data]
    table = Table.grid(Column(style="bold", overflow="fold"), Column(overflow="fold"), padding=(0, 2))
    for heading, lines in sections.items():
        table.add_row(heading, "\n".join(f"- {line}" if len(lines) > 1 else line for line in lines))
    return table


def parameters(model: Model) -> int:
    return sum(weight.numel() for weight in model.generator.parameters())


def last_run(card: Card) -> str:
    phases = ", ".join(f"{name} {phase.steps:,}" for name, phase in card.recipe.phases.items() if phase.steps)
    start = f", from the model {card.init_sha256[:12]}" if card.init_sha256 else ""
    return f"{card.steps:,} steps ({phases}) in {card.training_s / 60:.1f} minutes{start}"


def figures(track: Track) -> str:
    """With the digits that they were recorded with."""

    def change(key: str) -> str:
        metric = COLUMNS[key]
        values = (each[key] for each in (track.before, track.after) if key in each)
        shown = (
            f"{100 * value:g}%" if metric.unit == "%" else f"{value:g} {metric.unit}" for value in values
        )
        return f"{metric.title} {' → '.join(map(str.strip, shown))}"

    return "; ".join(map(change, track.after))
