<script setup>
import Book from "./Book.vue";
</script>

<template>
  <section>
    <Book title="Emma" />
  </section>
</template>
