"""From descriptors to an answer: classifiers, geometric verification, calibration, and the decision."""

from vedute.recognition.look import Look
from vedute.recognition.recognizer import Recognizer, recognize, version
from vedute.recognition.results import Candidate, Result

__all__ = ["Candidate", "Look", "Recognizer", "Result", "recognize", "version"]
