def lint_rows(survey):
    return []
