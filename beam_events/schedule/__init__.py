"""Quartz cron expressions: when a schedule fires next, in any time zone."""

from beam_events.schedule.schedule import Schedule

__all__ = ["Schedule"]
