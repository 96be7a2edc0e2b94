"""A run as a Temporal workflow. These names are public; the modules behind them are not."""

try:
    from temporalio import workflow as _workflow
except ImportError:
    raise ImportError(
        "reread.temporal needs Temporal's SDK. In a clone of reread, run: pip install '.[temporal]'\n"
        "Elsewhere, in the environment that has reread, run: pip install temporalio"
    ) from None

# A workflow that starts this one as its child imports this module inside Temporal's sandbox.
with _workflow.unsafe.imports_passed_through():
    from reread.integrations.temporal.activities import activities
    from reread.integrations.temporal.messages import Status, Task
    from reread.integrations.temporal.workflow import RunWorkflow

__all__ = ["RunWorkflow", "Status", "Task", "activities"]
