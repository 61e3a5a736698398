"""PAY1xx: what the code concludes when a money call has no clear answer."""
