# One that experiment=improve has frozen.
file: ???
