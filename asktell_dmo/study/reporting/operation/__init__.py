"""The report of an evaluation log: what a control loop chose, and how its search went."""
