- id: paylint
  name: paylint
  description: Finds payment code and configs that treat a timeout as a failure and charge customers twice.
  entry: paylint check
  language: python
  # A fault can span files, and deleting a file can cause one, so each commit gets one look at the whole project.
  pass_filenames: false
  always_run: true
  stages: [pre-commit, pre-merge-commit, pre-push, manual]
  minimum_pre_commit_version: "3.2.0"
