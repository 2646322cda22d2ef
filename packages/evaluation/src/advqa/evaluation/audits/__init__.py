"""Audits: their scores, their comparison, the gate, and the cases that they show."""
