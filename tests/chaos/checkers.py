"""One pure function for each guarantee, from a history to a verdict.

A checker that finds no evidence fails. A case that falls under a documented limit is listed, and does not fail.
"""

import math
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from itertools import combinations

from tests.chaos.history import (
    Application,
    Bystander,
    Event,
    Leftover,
    Life,
    Node,
    Operation,
    Output,
    Plan,
    Pulse,
    Request,
    Run,
    Shown,
    Write,
)
from tests.chaos.verdict import Verdict, clock
from tests.chaos.worth import the_run_proves_something

WINDING_DOWN_S = 15
"""How long after its deadline a failed start may wait for what it launched to go."""
PROOF_S = 22
"""How much longer a restart may wait for proof of death before it rolls back: heartbeat timeout and margin here."""
REACTION_S = 10
"""How many seconds of work an Admin gets to notice something, on a machine that is far overloaded."""
STAMP_SLACK_S = 5
"""An answer is stamped once it has been read, and an Admin can be frozen in between without being deposed."""
REFUSALS_TO_RESTORE = ("restore_choice_required", "restore_point_missing")
_AT_REST = ("created", "stopped", "finished", "failed")


def _grouped(records, key):
    groups = defaultdict(list)
    for record in records:
        groups[getattr(record, key)].append(record)
    return groups


def _admin_writes(history):
    return [write for write in history[Write] if write.writer.startswith("admin")]


def _admin_seconds(history):
    """Gives a function that counts the seconds of a span in which an Admin was at work: it wrote to SQL."""
    seconds = sorted({int(write.at) for write in _admin_writes(history)})
    return lambda since, until: max(0, bisect_right(seconds, until) - bisect_left(seconds, since))


def _late_submissions(history):
    """The lives that began on a session cluster after Sloth had closed their run. YARN's gate allows none."""
    closed_at = {run.flink_job_id: run.dead_at for run in history[Run] if run.dead_at}
    on_session = [life for life in history[Life] if not life.application]
    return {life for life in on_session if life.began_at > closed_at.get(life.flink_job_id, math.inf)}


def g1_never_two_runs(history):
    verdict, late = Verdict(f"{len(history[Life])} Flink jobs"), _late_submissions(history)
    if not history[Life]:
        verdict.violations.append("No cluster ran any job.")
    for job, lives in _grouped(history[Life], "job").items():
        for one, other in combinations(sorted(lives, key=lambda life: life.began_at), 2):
            same = (one.flink_job_id, one.application) == (other.flink_job_id, other.application)
            if not same and other.began_at < one.until:
                span = f"{clock(other.began_at)} to {clock(min(one.until, other.until))}"
                cases = verdict.limits["late submission"] if late & {one, other} else verdict.violations
                cases.append(f"{job}: {one.flink_job_id} and {other.flink_job_id} both ran from {span}.")
    return verdict


def g2_no_operation_lost(history):
    operations = {operation.id: operation for operation in history[Operation]}
    accepted = [request for request in history[Request] if request.operation]
    verdict = Verdict(f"{len(operations)} operations, {len(history[Request])} requests")
    if not accepted:
        verdict.violations.append("No request was accepted.")
    for request in accepted:
        if request.operation not in operations:
            verdict.violations.append(f"{request.job}: {request.operation} was accepted, and is gone.")
    for key, made in _grouped(operations.values(), "key").items():
        if key and len(made) > 1:
            verdict.violations.append(f"The request {key} made {len(made)} operations.")
    endings = Counter(event.operation for event in history[Event] if event.type == "operation_ended")
    at_work = _admin_seconds(history)
    for operation in operations.values():
        _judge_ending(verdict, operation, endings[operation.id], at_work)
    held = [node.path for node in history[Node] if node.path.startswith(("/locks/", "/claims/"))]
    verdict.violations += [f"{path} is still in ZooKeeper." for path in held]
    return verdict


def _judge_ending(verdict, operation, endings, at_work):
    name = f"{operation.job}: the {operation.kind} {operation.id}"
    if operation.ended_at is None:
        verdict.violations.append(f"{name} never ended.")
        return
    if endings != 1:
        verdict.violations.append(f"{name} has {endings} events for its end.")
    if operation.status != "succeeded" and not (operation.code and operation.detail):
        verdict.violations.append(f"{name} is {operation.status} without a reason.")
    if (moved_s := operation.deadline_at - operation.accepted_at - operation.timeout_s) > 0.01:
        cases = (
            verdict.limits["a rollback moved the deadline"] if operation.rolled_back else verdict.violations
        )
        cases.append(f"{name} had its deadline moved by {moved_s:.1f} s.")
    if (late_s := operation.ended_at - operation.deadline_at) > 1:
        working_s = at_work(operation.deadline_at, operation.ended_at)
        case = (
            f"{name} ended {late_s:.1f} s after its deadline; an Admin was at work for {working_s} s of that."
        )
        if (excess_s := working_s - WINDING_DOWN_S - REACTION_S) > 0:
            proof_s = max(PROOF_S, operation.heartbeat_timeout_s)
            excused = operation.kind == "restart" and excess_s <= proof_s
            (verdict.limits["waited for proof of death"] if excused else verdict.violations).append(case)
        elif late_s > WINDING_DOWN_S + 1:
            verdict.limits["ended once an Admin was back"].append(case)
        else:
            verdict.limits[f"ended up to {WINDING_DOWN_S} s after the deadline"].append(case)


def g3_no_gap_no_repeat(history):
    outputs, late = history[Output], _grouped(_late_submissions(history), "job")
    verdict = Verdict(f"{sum(len(output.numbers) for output in outputs)} numbers from {len(outputs)} jobs")
    if not outputs:
        verdict.violations.append("No output was read.")
    answers = [*history[Request], *history[Operation]]
    refused = {answer.job: answer.code for answer in answers if answer.code in REFUSALS_TO_RESTORE}
    for job, code in refused.items():
        verdict.limits["refused to resume"].append(f"{job}: {code}.")
    for output in outputs:
        job, counts = output.job, Counter(output.numbers)
        if not counts and job not in refused:
            verdict.violations.append(f"{job} committed nothing.")
        if missing := sorted(set(range(1, max(counts, default=0))) - counts.keys()):
            verdict.violations.append(f"{job} skipped {len(missing)} numbers, from {missing[0]}.")
        if repeated := sorted(number for number, count in counts.items() if count > 1):
            # A late submission can repeat no more than it had the time to count.
            explained = sum((life.until - life.began_at + 1) * output.per_second for life in late[job])
            cases = verdict.limits["late submission"] if len(repeated) <= explained else verdict.violations
            cases.append(f"{job} repeated {len(repeated)} numbers, from {repeated[0]}.")
    return verdict


def g4_deposed_admin_changes_nothing(history):
    writes = _admin_writes(history)
    raises = [write for write in history[Write] if write.raised_epoch]
    leaders = {write.epoch: write.writer for write in raises}
    verdict = Verdict(f"{len(writes)} writes by Admins in {len(leaders)} epochs")
    if len(set(leaders.values())) < 2 or len(writes) == len(raises):
        verdict.violations.append("The lead never passed from one working Admin to another.")
    if len(leaders) < len(raises):
        verdict.violations.append("One epoch was taken twice.")
    for write in writes:
        if write.writer != (leader := leaders.get(write.epoch)):
            verdict.violations.append(
                f"{write.writer} wrote to {write.table} at {clock(write.at)}, in epoch {write.epoch} of {leader}."
            )
    return verdict


def g5_state_is_what_the_cluster_said(history):
    states = Counter(shown.state for shown in history[Shown])
    verdict = Verdict(f"{states.total()} answers, {states['unreachable']} of them `unreachable`")
    if not states["running"]:
        verdict.violations.append("No job was ever shown running.")
    by_id, by_job = _grouped(history[Life], "flink_job_id"), _grouped(history[Life], "job")
    late, at_work = _late_submissions(history), _admin_seconds(history)
    given_up_at = {app.id: app.ended_at for app in history[Application] if app.ended_at}
    for shown in history[Shown]:
        name = f"{shown.job} showed {shown.state} at {clock(shown.at)}"
        if shown.state == "finished":
            verdict.violations.append(f"{name}, though its input has no end.")
        elif shown.state == "running" and (flaw := _flaw(shown, by_id[shown.flink_job_id], at_work)):
            verdict.violations.append(f"{name}, {flaw}.")
        elif shown.state in _AT_REST:
            for life in by_job[shown.job]:
                until = min(life.until, given_up_at.get(life.application, math.inf))
                if life.began_at < shown.asked_at and shown.at < until:
                    cases = verdict.limits["late submission"] if life in late else verdict.violations
                    cases.append(f"{name}, while {life.flink_job_id} ran.")
    return verdict


def _flaw(shown, lives, at_work):
    """What is wrong with saying that a job runs, if anything."""
    if shown.observed_at is None or shown.observed_at > shown.at:
        return "with no time, or one in the future"
    if not lives:
        return f"but the cluster never ran {shown.flink_job_id}"
    ended_at = max(life.until for life in lives)
    if shown.observed_at > ended_at + STAMP_SLACK_S:
        return f"as of {clock(shown.observed_at)}, but it had ended at {clock(ended_at)}"
    if (working_s := at_work(ended_at, shown.asked_at)) > 2 * REACTION_S:
        return f"though an Admin had been at work for {working_s} s since it ended"
    return None


def g6_nothing_left_nothing_touched(history):
    bystanders = {bystander.id: bystander for bystander in history[Bystander]}
    applications = [app for app in history[Application] if app.id not in bystanders]
    on_yarn = any(plan.on_yarn for plan in history[Plan])
    on_kubernetes = any(plan.on_kubernetes for plan in history[Plan])
    manager = "Kubernetes" if on_kubernetes else "YARN"
    judged = (
        f"{len(applications)} {manager} applications" if on_yarn or applications else f"nothing on {manager}"
    )
    verdict = Verdict(f"{len(bystanders)} bystanders, {judged}")
    if not bystanders:
        verdict.violations.append("The cluster had nothing that Sloth did not start.")
    if (on_yarn or on_kubernetes) and not (applications and any(life.application for life in history[Life])):
        verdict.violations.append(f"Sloth ran no job on {manager}.")
    if on_yarn and len(applications) == len(history[Application]):
        verdict.violations.append("YARN had no application that Sloth did not start.")
    for bystander in bystanders.values():
        if bystander.first != bystander.last:
            verdict.violations.append(f"{bystander.id} went from {bystander.first} to {bystander.last}.")
    runs = {run.flink_job_id: run for run in history[Run]}
    late, at_work = _late_submissions(history), _admin_seconds(history)
    for life in history[Life]:
        name, run = f"{life.job}: {life.flink_job_id}", runs.get(life.flink_job_id)
        if run is None:
            verdict.violations.append(f"{name} belongs to no run.")
        elif life.ended_at is None:
            verdict.violations.append(f"{name} still runs after every job was stopped.")
        elif life in late:
            soon = at_work(life.began_at, life.ended_at) <= REACTION_S
            cases = verdict.limits["late submission"] if soon else verdict.violations
            cases.append(f"{name} ran for {life.ended_at - life.began_at:.1f} s after its run was closed.")
        elif run.dead_at and run.dead_at < life.ended_at:
            verdict.violations.append(f"{name} ran on after its run was called dead at {clock(run.dead_at)}.")
    verdict.violations += [f"{app.id} is still {app.state}." for app in applications if not app.ended_at]
    verdict.violations += [f"{leftover.path} was left behind." for leftover in history[Leftover]]
    return verdict


def g7_jobs_do_not_notice(history):
    pulses = {(pulse.blackout, pulse.job, pulse.moment): pulse for pulse in history[Pulse]}
    befores = [pulse for pulse in history[Pulse] if pulse.moment == "before"]
    verdict = Verdict(
        f"{len(befores)} running jobs in {len({pulse.blackout for pulse in befores})} blackouts"
    )
    if not befores:
        verdict.violations.append("No job ran through a blackout.")
    for before in befores:
        name = f"{before.job}, blackout {before.blackout}"
        during, after = (pulses.get((before.blackout, before.job, moment)) for moment in ("during", "after"))
        if not (before.flink_job_id and during and after):
            verdict.violations.append(f"{name}: it was not seen running before, during and after.")
        elif len({(pulse.flink_job_id, pulse.changed_at) for pulse in (before, during, after)}) > 1:
            verdict.violations.append(f"{name}: {before.flink_job_id} was ended or restarted.")
        elif during.counted <= before.counted:
            verdict.violations.append(f"{name}: it committed nothing while Sloth was down.")
    return verdict


CHECKERS = (
    g1_never_two_runs,
    g2_no_operation_lost,
    g3_no_gap_no_repeat,
    g4_deposed_admin_changes_nothing,
    g5_state_is_what_the_cluster_said,
    g6_nothing_left_nothing_touched,
    g7_jobs_do_not_notice,
    the_run_proves_something,
)


def judge(history):
    return {checker.__name__: checker(history) for checker in CHECKERS}
