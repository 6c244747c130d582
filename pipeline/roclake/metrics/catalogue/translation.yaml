# Each vector L1 cache has its own cache of address translations (UTCL1), before a shared one.
TranslationRequests:
  description: Addresses that the vector L1 caches had translated.
  unit: requests
  range: [0, null]
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: TCP_UTCL1_REQUEST_sum

TranslationHits:
  description: Translations that the first translation cache (UTCL1) held.
  unit: requests
  range: [0, null]
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: TCP_UTCL1_TRANSLATION_HIT_sum

TranslationMisses:
  description: Translations that the first translation cache had to fetch.
  unit: requests
  range: [0, null]
  detail: true
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: TCP_UTCL1_TRANSLATION_MISS_sum

TranslationPendingMisses:
  description: Misses on a translation that was already on its way.
  unit: requests
  range: [0, null]
  detail: true
  architectures: gfx950
  expression: TCP_UTCL1_TRANSLATION_MISS_UNDER_MISS_sum

TranslationPermissionMisses:
  description: Translations that were held, but without the permission that the access needed.
  unit: requests
  range: [0, null]
  detail: true
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: TCP_UTCL1_PERMISSION_MISS_sum

TranslationCycles:
  description: Cycles for which translations were outstanding, added up over the requests.
  unit: cycles
  range: [0, null]
  detail: true
  architectures: gfx950
  expression: TCP_CLIENT_UTCL1_INFLIGHT_sum

TranslationLatency:
  description: Mean time that an address translation took.
  unit: cycles
  range: [0, null]
  architectures: gfx950
  expression: ratio(TranslationCycles, TranslationRequests)

TranslationLimitStallCycles:
  description: Cycles in which translation was stalled at its limit of outstanding requests.
  unit: cycles
  range: [0, null]
  detail: true
  architectures: gfx950
  expression: TCP_UTCL1_STALL_INFLIGHT_MAX_sum

TranslationMultiMissStallCycles:
  description: Cycles in which translation was stalled by several misses at once.
  unit: cycles
  range: [0, null]
  detail: true
  architectures: gfx950
  expression: TCP_UTCL1_STALL_MULTI_MISS_sum

TranslationSerialStallCycles:
  description: Cycles in which translation was stalled to take requests one at a time.
  unit: cycles
  range: [0, null]
  detail: true
  architectures: gfx950
  expression: TCP_UTCL1_SERIALIZATION_STALL_sum

TranslationThrashingStallCycles:
  description: Cycles in which translation was stalled to keep entries from evicting one another.
  unit: cycles
  range: [0, null]
  detail: true
  architectures: gfx950
  expression: TCP_UTCL1_THRASHING_STALL_sum

TranslationQueueStallCycles:
  description: Cycles in which translation was stalled on a full queue of misses.
  unit: cycles
  range: [0, null]
  detail: true
  architectures: gfx950
  expression: TCP_UTCL1_LFIFO_FULL_sum

TranslationReplyStallCycles:
  description: >-
    Cycles in which translation was stalled until the shared translation cache (UTCL2) replied.
  unit: cycles
  range: [0, null]
  detail: true
  architectures: gfx950
  expression: TCP_UTCL1_STALL_LFIFO_NO_RES_sum

TranslationCreditStallCycles:
  description: >-
    Cycles in which translation was stalled until the shared translation cache could take a request.
  unit: cycles
  range: [0, null]
  detail: true
  architectures: gfx950
  expression: TCP_UTCL1_STALL_UTCL2_REQ_OUT_OF_CREDITS_sum
