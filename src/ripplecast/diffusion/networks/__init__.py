"""Social networks to simulate on."""
