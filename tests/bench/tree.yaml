# Two halves that are cut apart, as the manual's example of a tree has them.
extends: hopper
modes:
  fp8:
    rule: tree
    fused_terms: 32
    nodes:
      - {name: low, terms: [p0..p15], fraction_bits: 13}
      - {name: high, terms: [p16..p31], fraction_bits: 13}
      - {name: sum, terms: [low, high, c], fraction_bits: 24, round: {result_rounding: rne}}
