#include "unit/test.h"

#include <stdlib.h>
#include <zlib.h>

#include "serve/http/accept_encoding.h"
#include "usher/base/gzip.h"

TEST(gzip_is_used_only_when_asked_for)
{
    assert_true(gzip_is_accepted("gzip"));
    assert_true(gzip_is_accepted("br;q=0, GZIP ;q=0.5"));
    assert_true(gzip_is_accepted(",,gzip,identity;q=0"));
    assert_false(gzip_is_accepted(NULL));
    assert_false(gzip_is_accepted(";, identity,"));
    assert_false(gzip_is_accepted("x-gzipped"));
    assert_false(gzip_is_accepted("gzip;q=0.0, br"));
}

TEST(what_is_compressed_comes_back_whole)
{
    const size_t sizes[] = {0, 1, 16384, 16385, 300000};
    for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
        struct buf input = {0}, output = {0};
        while (input.length < sizes[i]) {
            buf_add_char(&input, (char) (hash_add(i, input.length) >> 32)); /* It cannot shrink. */
        }
        struct gzip *gzip = gzip_start(&output);
        struct buf part = {0};
        for (size_t done = 0; done < input.length; done += 100000) {
            buf_add(&part, input.data + done, MIN(input.length - done, 100000));
            gzip_drain(gzip, &part);
        }
        gzip_drain(gzip, &part);
        gzip_finish(gzip);
        buf_destroy(&part);

        Bytef *back = xmalloc(sizes[i] + 1);
        z_stream stream = {.next_in = (Bytef *) output.data,
                           .avail_in = (uInt) output.length,
                           .next_out = back,
                           .avail_out = (uInt) sizes[i] + 1};
        assert_int_equal(inflateInit2(&stream, MAX_WBITS + 16), Z_OK);
        assert_int_equal(inflate(&stream, Z_FINISH), Z_STREAM_END);
        assert_int_equal(stream.total_out, sizes[i]);
        assert_memory_equal(back, buf_string(&input), sizes[i]);
        inflateEnd(&stream);
        free(back);
        buf_destroy(&input);
        buf_destroy(&output);
    }
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gzip_is_used_only_when_asked_for),
        cmocka_unit_test(what_is_compressed_comes_back_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
