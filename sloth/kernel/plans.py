"""Plans a run's script, and gives the plan as bytes if its cluster can start it as it is."""

from contextlib import closing, suppress

from sloth.flink.sql.reach import Reach
from sloth.jobs.spec.shape import plans_anywhere
from sloth.kernel.denials import denial_in, forget_denials
from sloth.kernel.description import ZONE, Description, describe
from sloth.kernel.jars import check_jars
from sloth.kernel.jvm import Java, configuration, java
from sloth.kernel.mistakes import CatalogUnopened
from sloth.kernel.planner import Plan, check_plan
from sloth.kernel_client.messages import Planned, PlanRun, Prepare, SessionTarget, WarmTarget

_MAX_AHEAD = 20


class Plans:
    def __init__(self) -> None:
        self._ahead: dict[str, tuple[Prepare, Plan]] = {}
        """A restart plans before the stop, when it does not know its savepoint yet."""

    def plan(self, call: PlanRun, reach: Reach) -> Planned:
        run = call.run
        earlier, plan = self._ahead.pop(run.run_id, (None, None))
        if plan and earlier != run:
            plan.close()
        elif plan:
            return self._finish(call, plan)
        check_jars(run.libraries)
        description, defaults = describe(run), configuration(call.defaults)
        forget_denials()
        planned = None
        if not run.is_check:
            with suppress(CatalogUnopened):  # The guard has left it to the JobManager.
                planned = self._for_target(call, description, defaults, reach)
        if planned is None:
            check_plan(description, run.libraries, defaults, reach)
        # A version that is deployed must recover. The cluster then makes that call for each row.
        if not run.carries_on and (denial := denial_in(description)):
            self._ahead.pop(run.run_id, None)
            raise denial
        return planned or Planned()

    def _for_target(self, call: PlanRun, description: Description, defaults: Java, reach: Reach) -> Planned:
        target, libraries = call.run.target, call.run.libraries
        if isinstance(target, SessionTarget):
            return self._finish(call, Plan(description, libraries, defaults, reach, will_run=True))
        anywhere = plans_anywhere(step.text for step in description.steps)
        if anywhere and isinstance(target, WarmTarget):
            if call.defaults.get(ZONE, "default") == "default":
                for options in description.options_without_zone():
                    options[ZONE] = target.time_zone
            return self._finish(call, Plan(description, libraries, defaults, reach, will_run=True))
        with closing(Plan(description, libraries, defaults, reach, will_run=False)) as plan:
            if plan.is_job_graph or not anywhere:
                return Planned()
            # java/ReadyPlan.java has the last word on whether an application starts it.
            zone = str(java("java.time.ZoneId").systemDefault().getId())
            return Planned(
                plan=plan.serialize(None), zone=zone if description.options_without_zone() else None
            )

    def _finish(self, call: PlanRun, plan: Plan) -> Planned:
        if call.is_ahead:
            self._ahead[call.run.run_id] = call.run, plan
            if len(self._ahead) > _MAX_AHEAD:
                self._ahead.pop(next(iter(self._ahead)))[1].close()
            return Planned()
        with closing(plan):
            return Planned(plan=plan.serialize(call.restore), is_job_graph=plan.is_job_graph)
