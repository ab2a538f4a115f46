name: placement
description: Kyverno and the placement policies, for a cluster that something else manages.
runtime: nodejs
