package lab
const User = "ops"
