<?php
// The loop of drop_posts. Prints runs, roots, collected, and collector and application nanoseconds.

final class Post
{
    public array $comments = [];
}

final class Comment
{
    public Post $post;
}

gc_enable();
$before = gc_status();
if (!isset($before['collector_time'])) {
    fwrite(STDERR, 'PHP ' . PHP_VERSION . " has no collector_time: it needs 8.3 or later\n");
    exit(1);
}
for ($i = 0, $count = (int) $argv[1]; $i < $count; $i++) {
    $post = new Post();
    $comment = new Comment();
    $comment->post = $post;
    $post->comments[] = $comment;
    unset($comment, $post);
}
$after = gc_status();
printf("%d %d %d %d %d\n", $after['runs'], $after['roots'], $after['collected'], $after['collector_time'] * 1e9,
    ($after['application_time'] - $before['application_time']) * 1e9);
