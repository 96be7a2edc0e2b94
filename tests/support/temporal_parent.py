"""A user's workflow, which Temporal imports in its sandbox."""

from temporalio import workflow

from reread.temporal import RunWorkflow, Task


@workflow.defn
class Parent:
    @workflow.run
    async def run(self, contract: str, operation_id: str) -> str:
        status = await workflow.execute_child_workflow(
            RunWorkflow.run, Task(contract, "all"), id=operation_id
        )
        return status.step
