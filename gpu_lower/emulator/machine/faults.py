"""Recording what went wrong, and the cluster's own memory."""

from __future__ import annotations

from gpu_lower.emulator.machine.state import MAX_FINDINGS, Cluster, Finding, Thread
from gpu_lower.emulator.native.language import Words, allocate


def _describe(
    finding: Finding, thread: Thread, kind: int, site: int, location: int, first: int, second: int
) -> None:
    finding.kind, finding.site, finding.other_site = kind, site, -1
    finding.thread, finding.cluster = thread.index, thread.cluster.number
    finding.location, finding.first, finding.second, finding.count = location, first, second, 1


def fail(thread: Thread, kind: int, site: int, location: int, first: int, second: int) -> int:
    """End the launch. Gives harmless memory, for a thread that runs on until it next yields."""
    cluster = thread.cluster
    if not cluster.fault.count:
        _describe(cluster.fault, thread, kind, site, location, first, second)
    thread.budget = 0
    return cluster.scratch


def report(
    thread: Thread, kind: int, site: int, other_site: int, location: int, first: int, second: int
) -> Finding:
    """A fault that the launch survives. Gives the finding if it is new."""
    cluster = thread.cluster
    for index in range(cluster.finding_count):
        finding = cluster.findings.nth(index)
        if finding.kind == kind and finding.site == site and finding.other_site == other_site:
            finding.count += 1
            return Finding(0)
    if cluster.finding_count == MAX_FINDINGS or cluster.fault.count:
        return Finding(0)
    finding = cluster.findings.nth(cluster.finding_count)
    cluster.finding_count += 1
    _describe(finding, thread, kind, site, location, first, second)
    finding.other_site = other_site
    return finding


def reserve(cluster: Cluster, size: int) -> int:
    """Zeroed and aligned memory that lasts as long as the cluster's record."""
    link = Words(allocate(size + 128))
    if not link:
        return 0
    link[0], cluster.allocations = cluster.allocations.address, link
    return link.address + 72 & -64
