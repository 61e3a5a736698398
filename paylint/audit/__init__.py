"""`paylint audit`: one report on a whole integration, for a person who did not write it."""
