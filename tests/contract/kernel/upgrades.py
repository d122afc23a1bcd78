"""Compares two scripts in a real planning Kernel. Nothing runs, so no broker is needed."""

from sloth.connectors.table import BUILT_IN, find_entry
from sloth.flink.state.earlier import Earlier
from sloth.flink.versions import release_of
from sloth.kernel_client.messages import PlanRun, SqlProgram
from tests.contract.kernel.runs import artifact, prepare


def connector_jars(toolchain, flink, *names):
    pins = [find_entry(name, flink, BUILT_IN) for name in names]
    return [jar for pin in pins for jar in toolchain.connector_jars(pin.coordinates, pin.with_dependencies)]


def kafka_jars(toolchain, flink):
    return list(map(artifact, connector_jars(toolchain, flink, "kafka")))


class Upgrades:
    def __init__(self, kernel, flink, toolchain):
        self._kernel, self.flink = kernel, flink
        self._kafka = kafka_jars(toolchain, flink)

    def planned(self, sql, earlier=None, jars=(), secrets=None, **fields):
        program = SqlProgram(script=sql, secrets=secrets or {})
        run = prepare(program, "", libraries=[*self._kafka, *map(artifact, jars)], **fields)
        return self._kernel.call(PlanRun(run=run, earlier=earlier))

    def after(self, topology, sql, keeps_uncertain=False, replaced=(), **fields):
        earlier = Earlier(
            topology=topology,
            flink=release_of(self.flink),
            is_same_script=False,
            replaced_secrets=replaced,
            keeps_uncertain=keeps_uncertain,
        )
        return self.planned(sql, earlier, **fields)

    def compared(self, old, new, old_spec=None, **fields):
        return self.after(self.planned(old, **old_spec or {}).topology, new, **fields).comparison


def fates(comparison):
    return {operator.name: operator.state.value for operator in comparison.operators}
