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
    if stored.status != fresh.status or (
        stored.status == "finished" and stored.samples_seen != fresh.samples_seen
    ):
        return False, f"DIFFERS in how far it got, with other {changed} ({scores})."
    tolerance = TOLERATED_POINTS.get(stored.settings["network"], TOLERATED_POINTS["resnet"])
    allowed = f"the {tolerance:g} points allowed with other {changed} ({scores})."
    if abs((stored.accuracy or 0) - (fresh.accuracy or 0)) <= tolerance:
        return True, f"within {allowed}"
    return False, f"DIFFERS, beyond {allowed} To rule out rounding, see docs/records.md#verifying."


def score_text(record: Record) -> str:
    return record.status if record.accuracy is None else f"{record.accuracy:.2f}%"
