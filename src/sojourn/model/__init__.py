"""The SMDP: its stored form, and the ways to write one down."""
