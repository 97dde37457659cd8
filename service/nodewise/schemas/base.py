"""What all options share."""

from pydantic import BaseModel, ConfigDict


class Options(BaseModel):
    """One flat set of options, shared by JSON, the query string, the command line and Python."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    def given(self, name: str) -> bool:
        """Whether an option was set to anything but its default, which Swagger UI sends unasked."""
        return name in self.model_fields_set and getattr(self, name) != type(self).model_fields[name].default
