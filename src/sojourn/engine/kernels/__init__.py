"""Compiled code. It trusts its arguments: nothing unchecked may reach it."""
