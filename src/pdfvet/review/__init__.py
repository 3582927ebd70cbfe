"""The files that a person should look at, and the labels that they give."""
