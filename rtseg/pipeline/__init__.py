"""Joins the stages. Nothing else imports more than one of them."""
