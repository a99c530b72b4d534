enableLeaderElection: true
