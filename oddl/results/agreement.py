"""Whether a run that was trained again agrees with its stored record."""

from oddl.results.records import Record

# Elsewhere rounding differs and training amplifies that, up to about the spread between seeds.
TOLERATED_POINTS = {"mlp": 2.0, "slim-resnet": 5.0, "resnet": 5.0}


def compare(stored: Record, fresh: Record) -> tuple[bool, str]:
    scores = f"stored {score_text(stored)}, retrained {score_text(fresh)}"
    differences = stored.differences(fresh)
    if not differences:
        return True, f"equal in every field but timing and environment ({scores})."
    changed = ", ".join(stored.environment.differences(fresh.environment))
    if not changed:
        return False, (
            f"DIFFERS on the same hardware and versions, in {', '.join(differences)} ({scores})."
        )
    tolerance = TOLERATED_POINTS.get(stored.settings["network"], TOLERATED_POINTS["resnet"])
    gap = abs((stored.accuracy or 0) - (fresh.accuracy or 0))
    same_course = stored.status == fresh.status and (
        stored.status == "diverged" or stored.samples_seen == fresh.samples_seen
    )
    agrees = same_course and gap <= tolerance
    relation = "within" if agrees else "DIFFERS, beyond"
    return agrees, f"{relation} the {tolerance:g} points allowed with other {changed} ({scores})."


def score_text(record: Record) -> str:
    return record.status if record.accuracy is None else f"{record.accuracy:.2f}%"
