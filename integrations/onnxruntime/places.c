#include "places.h"

#include <string.h>

/* Some drivers copy host memory that is aligned to less. */
#define ALIGNMENT 128

OrtStatus *place_wrap_host(const places *all, place *p) {
    /* Reading from a little before an input is harmless: it is in the same page. */
    p->offset = p->is_output ? 0 : (uintptr_t)p->host % ALIGNMENT;
    return checked(gradcl_buffer_wrap_host(all->context, (char *)p->host - p->offset, p->bytes + p->offset,
                                           p->is_output ? GRADCL_READ_WRITE : GRADCL_READ, &p->buffer));
}

static OrtStatus *use_own_buffer(const places *all, place *p) {
    if (!p->own || gradcl_buffer_bytes(p->own) < p->bytes) {
        gradcl_buffer_release(p->own);
        p->own = NULL;
        TRY(checked(gradcl_buffer_create(all->context, p->bytes, &p->own)));
    }
    gradcl_buffer_retain(p->buffer = p->own);
    if (!p->host || p->is_output)
        return NULL;
    return checked(gradcl_buffer_upload_async(p->buffer, NULL, 0, p->host, p->bytes, NULL));
}

OrtStatus *places_bind(places *all, int slot, gradcl_value id, gradcl_graph_binding *binding) {
    place *p = &all->at[slot];
    if (!p->buffer && p->bytes)
        TRY(p->host && all->wraps_host ? place_wrap_host(all, p) : use_own_buffer(all, p));
    *binding = (gradcl_graph_binding){.value = id, .buffer = p->buffer, .offset = p->offset};
    return NULL;
}

OrtStatus *places_read(places *all, int slot, void *data, size_t bytes) {
    const place *p = &all->at[slot];
    if (!p->host || p->is_output)
        return checked(gradcl_buffer_download(p->buffer, NULL, p->offset, data, bytes));
    memcpy(data, p->host, bytes);
    return NULL;
}

OrtStatus *places_deliver(places *all) {
    for (const place *p = all->at; p < all->at + all->count; p++) {
        void *mapped;
        if (!p->is_output || !p->buffer)
            continue;
        if (p->buffer == p->own) {
            TRY(checked(gradcl_buffer_download(p->buffer, NULL, 0, p->host, p->bytes)));
        } else { /* a driver that kept a copy writes it back */
            TRY(checked(gradcl_buffer_map(p->buffer, NULL, 0, p->bytes, GRADCL_READ, &mapped)));
            TRY(checked(gradcl_buffer_unmap(p->buffer, NULL, mapped)));
        }
    }
    return NULL;
}

OrtStatus *places_clear(places *all) {
    OrtStatus *status = checked(gradcl_stream_finish(gradcl_context_stream(all->context)));
    for (place *p = all->at; p < all->at + all->count; p++) {
        gradcl_buffer_release(p->buffer);
        *p = (place){.own = p->own};
    }
    return status;
}

void places_release(places *all) {
    for (int i = 0; i < all->count; i++)
        gradcl_buffer_release(all->at[i].own);
}
