"""Users' trait tables, ratings, trial designs, scoring scales and seasons."""
