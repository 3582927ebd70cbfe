"""The model that tells a lure from an honest page. shipped/README.md is its card.

`wording` and `views` turn a pitch into numbers, `reader` scores its words, and `network` weighs those scores against
the traits. `lessons` holds what a user has taught it, and `model` joins them all.
"""
