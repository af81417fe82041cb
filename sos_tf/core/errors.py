"""Errors whose message is meant for the user: it names the cause and what to change."""


class SosError(Exception):
    """Base of every error that sos-tf raises on purpose."""


class UsageError(SosError, ValueError):
    """The call itself is wrong: an unknown name, a bad flag, a model without that output."""


class TakenError(UsageError):
    """An output would replace a file that is not our own result of the same input and command."""


class ImageError(SosError, ValueError):
    """A photo cannot be read."""

    def __init__(self, cause: str, path: str | None = None) -> None:
        super().__init__(f"{path}: {cause}" if path else cause)
        self.cause = cause


class NoSubjectError(ImageError):
    """A cut-out was asked for, and the photo holds nothing to cut out."""

    def __init__(self, cause: str = "no subject to cut out", path: str | None = None) -> None:
        super().__init__(cause, path)


class DataError(SosError, ValueError):
    """A data set, or a stored file, is not what it should be."""
