"""Who is calling, what is running, and whether it is well."""

from contextlib import suppress
from importlib.metadata import version

from fastapi import APIRouter

from sloth.api.platform import Health, Process, ResumeRequest, System
from sloth.base.enums import Role
from sloth.base.errors import Code, Refused, TryAgain
from sloth.jobs.health import require_ready, services
from sloth.jobs.observe_only import resume
from sloth.jobs.processes import live_processes
from sloth.jobs.store.platform import clusters, installation
from sloth.web.context import Context
from sloth.web.needs import ADMIN, ANYONE, SIGNED_IN
from sloth.web.parameters import TheContext, ThePrincipal

router = APIRouter(tags=["system"])
health_router = APIRouter(tags=["system"])


def own_processes(context: Context) -> list[Process]:
    server = context.process
    deploying = [(Role.KERNEL, kernel) for kernel in context.kernels.processes()]
    kernels = [
        Process(
            role=role,
            host=server.host,
            pid=kernel.pid,
            started_at=kernel.started_at,
            ready=kernel.ready,
            flink=kernel.flink_version,
            parent_pid=server.pid,
            project=kernel.project,
        )
        for role, kernel in (*deploying, *context.planners.processes())
    ]
    return [server, *kernels]


@health_router.get("/healthz", summary="Ask whether the process is alive", openapi_extra=ANYONE)
async def healthz() -> Health:
    return Health()


@health_router.get("/readyz", summary="Ask whether this Server can take operations", openapi_extra=ANYONE)
def readyz(context: TheContext) -> Health:
    """SQL and ZooKeeper answer, and it is not shutting down. Both health checks are also served under `/api/v1`."""
    if context.ending.is_set():
        raise TryAgain(Code.DEPENDENCY_DOWN, "This Server is shutting down. Use another.")
    require_ready(context.stores)
    return Health()


@router.get("/system", summary="List Sloth's processes and the health of its stores", openapi_extra=SIGNED_IN)
def read_system(context: TheContext, principal: ThePrincipal) -> System:
    stores, processes = context.stores, own_processes(context)
    with suppress(TryAgain):
        own = (context.process.host, context.process.pid)
        processes += [p for p in live_processes(stores.zookeeper) if (p.host, p.parent_pid or p.pid) != own]
    if not principal.admin:
        processes = [process.model_copy(update={"project": None}) for process in processes]
    with stores.database.read() as session:
        observe_only = installation(session).observe_only
    return System(
        version=version("sloth-flink"),
        installation=stores.marks.installation,
        observe_only=observe_only,
        processes=sorted(
            processes, key=lambda process: (list(Role).index(Role(process.role)), process.started_at)
        ),
        services=services(stores),
    )


@router.post(
    "/system/resume", summary="Let Sloth act again after its database was restored", openapi_extra=ADMIN
)
def resume_acting(
    context: TheContext, principal: ThePrincipal, request: ResumeRequest | None = None
) -> System:
    """Refused while a cluster runs a job that the database does not know: recovery would run it a second time."""
    with context.stores.database.read() as session:
        observing = installation(session).observe_only
        orphans = [orphan for cluster in clusters(session) for orphan in cluster.strays]
    if observing and orphans and not (request and request.ignore_strays):
        found = ", ".join(
            f"{orphan.name} ({orphan.application_id or orphan.flink_job_id})" for orphan in orphans[:10]
        )
        raise Refused(Code.IN_USE, f"These run without an owner: {found}. Adopt or end them first.")
    resume(context.stores)
    return read_system(context, principal)
