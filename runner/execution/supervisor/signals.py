"""The standard `signal` module less its enums, whose import would take a third of the supervisor's start-up."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    import signal
else:
    import _signal as signal

__all__ = ["signal"]
