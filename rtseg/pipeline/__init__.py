"""Decides what the network looks at in each frame, joins the steps that follow, and runs their threads."""
