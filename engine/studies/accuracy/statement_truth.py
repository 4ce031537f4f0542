"""To be deleted once `study` calls `model_truth.preparing` for every typed model."""

from engine.studies.accuracy.typed_truth import TypedTruth as StatementTruth

__all__ = ["StatementTruth"]
