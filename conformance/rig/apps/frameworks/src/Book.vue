<script>
export default { props: ["title"] };
</script>

<template>
  <div>
    <p class="author">Austen</p>
    <p class="title">{{ title }}</p>
  </div>
</template>

<style scoped>
.title {
  color: teal;
}
</style>
