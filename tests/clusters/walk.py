def arguments(snapshot, owner):
    return {"job_id": snapshot.analysis.pk}
