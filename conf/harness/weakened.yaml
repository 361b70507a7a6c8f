defaults: [skills, _self_]

note: The parent is weakened on purpose, with a light grip and two queries. A gain over it shows the method, and no advance.
query_budget: 2
parameters:
  squeeze_m: 0.001
