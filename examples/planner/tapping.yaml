stereotype: tapping
