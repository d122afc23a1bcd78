"""Which protections against a project's code are in force on this host."""

from sloth.base.settings import Settings
from sloth.confinement.probe import NEEDS, missing_protections
from sloth.confinement.sandbox import Protection
from sloth.local.doctor.findings import Check, Finding
from sloth.local.doctor.probes import Probed

CONFINEMENT = Check(name="confinement")
CONFINEMENT_REMEDY = "Run this again, as Sloth's user and under the same limits as its Servers."

_IN_FORCE = {
    Protection.FILES: "A project's code reads only Flink, Java and its own files, and writes only a scratch folder.",
    Protection.PROCESSES: "It cannot start, signal or inspect a process, or use a Unix socket.",
    Protection.NETWORK: "It cannot connect to Sloth's stores or to jobs.",
}


def probe_confinement(settings: Settings) -> Probed[None]:
    missing = missing_protections()
    outcome = (
        "Uploaded libraries run without it, since allow_unconfined_code is set."
        if settings.allow_unconfined_code
        else "New uploaded libraries are refused unless allow_unconfined_code is set."
    )

    def finding(protection: Protection) -> Finding:
        check = Check(name=CONFINEMENT.name, subject=protection)
        if cause := missing.get(protection):
            return check.warning(f"Not in force ({cause}). {outcome}", f"Give Servers {NEEDS[protection]}.")
        return check.ok(_IN_FORCE[protection])

    findings = list(map(finding, Protection))
    if settings.share_planners:
        shared = Check(name=CONFINEMENT.name, subject="projects")
        detail = "One project's code can read another's files and secrets."
        findings.append(shared.warning(detail, "Unset share_planners, unless one team owns every project."))
    return findings, None
