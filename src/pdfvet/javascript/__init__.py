"""Work out what scripts would do, by parsing them and folding their constants. No script is ever run."""
