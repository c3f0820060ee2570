"""Cascade trees and their shapes."""
