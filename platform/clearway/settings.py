"""The base of every part of a recipe."""

import difflib
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, model_validator

Share = Annotated[float, Field(ge=0, le=1)]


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
