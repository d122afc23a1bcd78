"""The console's forms and links for a Kubernetes cluster. It is stored directly, since registering needs a real one."""

from playwright.sync_api import expect

from sloth.base.clock import now
from sloth.base.errors import Code, Reason
from sloth.jobs.spec.cluster import ClusterSpec
from sloth.jobs.store.job_tables import ApplicationRow, JobRow, RunRow
from sloth.jobs.store.platform_tables import ClusterRow
from tests.e2e.console.browser import Visitor
from tests.support.scene import IDLE_SQL
from tests.support.stack import Stack


def add_cluster(stack, folder):
    pods = {
        "kubeconfig": str(folder / "missing"),
        "context": "prod",
        "namespaces": [{"name": "ads", "projects": ["default"]}, {"name": "rest", "projects": ["*"]}],
        "images": {"2.2": "registry/flink"},
        "pod_template": {"spec": {"securityContext": {"runAsUser": 9999}}},
    }
    spec = ClusterSpec(
        kind="kubernetes",
        flink="2.2",
        state_dir="s3://state/sloth",
        kubernetes=pods,
        s3={"endpoint": f"{stack.url}/no-s3", "path_style": False},
        high_availability={"attempts": 9},
    )
    with stack.database.write() as session:
        session.add(ClusterRow(name="k8s", spec=spec, created_at=now()))
    return spec


def add_run(stack, job_id):
    with stack.database.write() as session:
        job = session.get_one(JobRow, job_id)
        place = {"cluster": "k8s", "dedicated": True, "flink_url": "kubernetes://k8s/ads/orders-7d9c-x7k2p"}
        run = RunRow(
            **place,
            id="run",
            job_id=job.id,
            position=job.next_position(),
            version=1,
            flink_job_id="1" * 32,
            state_dir="s3://state/sloth",
            created_at=now(),
            state="running",
            reason=Reason(Code.ALL_TASKS_RUNNING, "It runs."),
            heartbeat_timeout_s=50,
        )
        run.application = ApplicationRow(
            id="app", cluster="k8s", tag="tag", handle="ads/orders@1a2b", state="wanted"
        )
        session.add(run)
        job.run, job.state = run, "running"


def test_a_cluster_its_pool_and_a_job_are_edited_and_flink_is_reached_by_a_command(
    browser, zookeeper, redis, tmp_path
):
    """With no Admin, so that nothing is launched."""
    with Stack(zookeeper, redis, admins=0) as stack, Visitor(browser, stack.url) as admin:
        client, stored = stack.client(), add_cluster(stack, tmp_path)
        client.save_user("admin", admin=True)
        admin.enter_as(stack.http, "admin").open("/admin/clusters")

        admin.act("k8s", "Edit")
        with admin.page.expect_request(lambda request: request.method == "PUT") as saving:
            admin.press("Save", admin.dialog)
        assert ClusterSpec.model_validate(saving.value.post_data_json) == stored
        expect(admin.dialog.get_by_role("alert")).to_contain_text("missing")
        admin.expect_refusal(422)
        assert admin.barriers() == []
        admin.submit("Cancel")

        admin.act("k8s", "Warm pool")
        admin.press("Add", admin.dialog)
        admin.choose("Namespace", "rest", admin.dialog)
        admin.submit("Save")
        assert [entry.user for entry in client.get_cluster("k8s").warm_pool] == ["rest"]

        resources = {"jobmanager_cpu": 2, "labels": {"team": "ads"}}
        job = client.save_job("orders", {"sql": IDLE_SQL, "cluster": "k8s", "resources": resources})
        admin.open("/projects/default/studio?job=orders")
        admin.press("Settings")
        admin.main.get_by_label("TaskManager CPU").press_sequentially("0.05")
        admin.main.get_by_role("combobox", name="Tolerations").press_sequentially("spot:NoSchedule\n")
        admin.press("Add: Node selector")
        admin.main.get_by_label("Node selector: Key 1").fill("pool")
        admin.main.get_by_label("Node selector: Value 1").fill("streaming")
        expect(admin.main.get_by_label("Queue")).to_have_count(0)
        with admin.page.expect_response(lambda response: response.request.method == "PUT"):
            admin.press("Save")
        assert client.get_job("orders").spec.resources.model_dump(exclude_defaults=True) == resources | {
            "taskmanager_cpu": 0.05,
            "node_selector": {"pool": "streaming"},
            "tolerations": [{"key": "spot", "operator": "Exists", "effect": "NoSchedule"}],
        }

        add_run(stack, job.id)
        admin.open("/projects/default/jobs/orders/runs")
        admin.press("Open in Flink")
        expect(admin.dialog.locator("pre")).to_have_text(
            "kubectl --namespace ads port-forward deployment/orders 8081"
        )
        assert admin.errors == []
