"""An instruction's check: the commands and edits that it forbids, which are stopped before they run."""
