"""What came of the decisions: the queries behind the follow-up."""
