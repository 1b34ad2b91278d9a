"""How well Vedute does on labelled photos: scores, a report, and a check of a gallery's labels."""

from vedute.evaluation.evaluator import Evaluator
from vedute.evaluation.outcomes import Outcome, Prediction, Query
from vedute.evaluation.queries import read_queries
from vedute.evaluation.scores import OVERALL, Scores, score, score_suites

__all__ = ["OVERALL", "Evaluator", "Outcome", "Prediction", "Query", "Scores", "read_queries", "score", "score_suites"]
