"""Alerts: the rules that raise them, their wording for chats, and their delivery."""
