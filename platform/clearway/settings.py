"""The base of every part of a recipe."""

import difflib
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

Share = Annotated[float, Field(ge=0, le=1)]


def _ordered(ends: tuple[float, float]) -> tuple[float, float]:
    if not 0 < ends[0] <= ends[1]:
        raise ValueError("a range must be positive, and run from low to high")
    return ends


Range = Annotated[tuple[float, float], AfterValidator(_ordered)]


class Settings(BaseModel):
    """Frozen, typed values. An unknown key fails with the nearest valid one."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, values: Any) -> Any:
        for key in values if isinstance(values, dict) else ():
            if key not in cls.model_fields:
                (nearest,) = difflib.get_close_matches(key, cls.model_fields, n=1, cutoff=0)
                raise ValueError(f"unknown setting '{key}'; the nearest is '{nearest}'")
        return values
