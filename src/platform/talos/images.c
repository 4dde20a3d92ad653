/* The images in a node's CRI namespace, which is the one that its kubelet uses. */
#include "base/units.h"
#include "platform/talos/talos.h"

enum {
	READ_MS = SECONDS(12),
	NAMES_MOST = 20000,
};

struct listing {
	struct poller *poller;
	struct pool pool;
	struct pairs digests;
};

static bool
on_image(void *arg, const uint8_t *bytes, size_t len)
{
	struct listing *listing = arg;
	const Talos__Image *image = grpc_unpack(&listing->pool, &talos__image__descriptor, bytes, len);

	if (image)
		pairs_add(&listing->pool, &listing->digests, image->name, image->digest);
	return image && listing->digests.len < NAMES_MOST;
}

static void
on_listed(void *arg, const struct grpc_reply *reply)
{
	struct listing *listing = arg;

	if (reply->error) {
		poller_fail(listing->poller, FEED_FAILED, "%s", reply->error);
	} else {
		struct image_store *store = fact_new(struct image_store);

		store->running = true;
		image_store_fill(store, &listing->digests);
		poller_put_take(listing->poller, store);
	}
	pool_fini(&listing->pool);
	free(listing);
}

void
talos_read_images(struct poller *poller)
{
	Talos__ImageQuery request = TALOS__IMAGE_QUERY__INIT;
	struct listing *listing = xcalloc(1, sizeof(*listing));

	listing->poller = poller;
	request.space = TALOS_CRI_NAMESPACE;
	talos_call(poller->platform, &(struct talos_call){ .route = { poller->subscription.target.address },
	                                                   .method = MACHINE "ImageList",
	                                                   .request = &request.base,
	                                                   .timeout_ms = READ_MS,
	                                                   .message = on_image,
	                                                   .done = on_listed,
	                                                   .arg = listing });
}
